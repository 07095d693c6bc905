"""The tree reader on generated and damaged files."""

import json
import tracemalloc
from contextlib import suppress

import nltk
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.nltk_trees import spans_of
from tests.support.scenes import lines, save
from vgnsl_plugin.cli import main
from vgnsl_plugin.files import InputError, limits
from vgnsl_plugin.trees.tree_files import parse_trees, read_trees, stream_trees

WORDS = st.sampled_from(["a", "Zoë", "犬", ".", "'s", '"', "NP", "1/2"])
LABELS = st.sampled_from(["S", "NP", "VP"])


def phrases(children):
    return st.builds(nltk.Tree, LABELS, st.lists(children, min_size=1, max_size=3))


TREES = phrases(st.recursive(WORDS.map(lambda word: nltk.Tree("T", [word])), phrases, max_leaves=6))


def unlabelled(tree):
    return tree[0] if tree.label() == "T" else f"( {' '.join(map(unlabelled, tree))} )"


def one_line(tree):
    return tree.pformat(margin=10**6)


LAYOUTS = [one_line, unlabelled, lambda t: t.pformat(margin=20), lambda t: f"( {one_line(t)})\n"]


@given(
    trees=st.lists(TREES, min_size=1, max_size=3),
    layout=st.sampled_from(LAYOUTS),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    line_end=st.sampled_from(["\n", "\r\n", " \n"]),
)
def test_any_layout_reads_as_nltk_has_it(tmp_path_factory, trees, layout, encoding, line_end):
    text = lines(map(layout, trees)).replace("\n", line_end)
    read = read_trees(save(tmp_path_factory.mktemp("trees") / "t", text.encode(encoding)))
    assert [(tree.tokens, set(tree.spans)) for tree in read] == [
        (tree.leaves(), spans_of(tree)) for tree in trees
    ]


@given(st.lists(TREES, min_size=1, max_size=3), st.data())
def test_a_lost_bracket_is_always_noticed(trees, data):
    text = lines(map(one_line, trees))
    lost = data.draw(st.sampled_from([index for index, c in enumerate(text) if c in "()"]))
    with pytest.raises(InputError, match="malformed tree") as error:
        parse_trees((text[:lost] + text[lost + 1 :]).split("\n"), "t")
    assert error.value.line == text.count("\n", 0, lost) + 1


@given(st.lists(st.sampled_from(["(", "(S", "(-NONE-", ")", ")", " ", " a", "\n"])).map("".join))
def test_any_text_gives_sound_trees_or_a_message(text):
    with suppress(InputError):
        for _, tree in parse_trees(text.split("\n"), "t"):
            assert all(0 <= start < end - 1 < len(tree.tokens) for start, end in tree.spans)
            assert len(tree.tokens) < 2 or tree.spans[0] == (0, len(tree.tokens))


def test_faults_that_balance_are_not_misread():
    with pytest.raises(InputError, match="line 2: .* closed only by a later line"):
        parse_trees(["( a b )", "( c ( d e )", "( f g ) )", "( h i )"], "t")
    with pytest.raises(InputError, match="'a' could be a label or a word"):
        parse_trees(["((a cat) sleeps)"], "t")


def test_the_limits():
    def chain(length):
        return "(X (T a) " * (length - 1) + "(T a)" + ")" * (length - 1)

    ((_, tree),) = parse_trees([chain(limits.MAX_TOKENS)], "t")
    assert len(tree.spans) == limits.MAX_TOKENS - 1
    with pytest.raises(InputError, match="limit of 10,000 tokens"):
        parse_trees([chain(limits.MAX_TOKENS + 1)], "t")
    with pytest.raises(InputError, match="limit of 30,000 levels"):
        parse_trees(["(" * 500_000], "t")


def test_an_encoding_can_be_named(tmp_path, capsys):
    path = save(tmp_path / "t", "( köpek koşuyor )".encode("cp1254"))
    assert read_trees(path, encoding="cp1254")[0].tokens == ["köpek", "koşuyor"]
    other = save(tmp_path / "u", "( köpek koşar )".encode("cp1254"))
    assert main(["score", str(path), str(other), "--encoding", "cp1254"]) == 1
    assert "'koşar' here and 'koşuyor'" in capsys.readouterr().err


LEAVES = st.sampled_from(["a", "犬", ".", "2\xa01/2", "\u3000", ":)", "(", "1/2", "#", "<b>", "7"])
TAGGED = st.builds(lambda tag, word: nltk.Tree(tag, [word]), st.sampled_from("DNV"), LEAVES)


def spelled(tree, leaf, extra="", separator=" "):
    """`extra` is a node without words, which goes first in every phrase."""
    if isinstance(tree[0], str):
        return f"({tree.label()} {leaf(tree[0])})"
    children = separator.join(spelled(child, leaf, extra, separator) for child in tree)
    return f"({tree.label()}{'-SBJ=2' * bool(extra)} {extra} {children})"


def named(word):
    return word.replace("(", "-LRB-").replace(")", "-RRB-").replace("/", "\\/")


def backslashed(word):
    return word.replace("(", "\\(").replace(")", "\\)")


# The text before the first tree, and how each tree is written.
STYLES = {
    "penn": (
        "*x*  Copyright (C) 1990  *x*\n*x*x*x*\n",
        lambda t, n: f"( {spelled(t, named, '(NP (-NONE- *T*-1))')} )\n( END_OF_TEXT_UNIT )",
    ),
    "chinese": (
        "<DOC>\n<DATE>1998 (May)</DATE>\n",
        lambda t, n: f"<S ID={n}>\n( {spelled(t, named)} )\n</S>",
    ),
    "markup on the line": ("", lambda t, n: f"<s id={n}> {spelled(t, named)} </s>"),
    "historical": (
        "/*\nedited (twice\n*/\n( (CODE <P_1>))\n",
        lambda t, n: f"( {spelled(t, named, '(C 0) (NP *pro*) (CODE <x>)')}\n  (ID FARM,{n}.2))",
    ),
    "id lines": ("", lambda t, n: f"#{n}\n{spelled(t, named)}"),
    "bare ids": ("Our treebank, release 2\n", lambda t, n: f"farm_{n}\n{spelled(t, named)}"),
    "id column": ("id\ttree\n", lambda t, n: f"s{n}\t{spelled(t, named)}"),
    "comments": ("%% 3 trees\n", lambda t, n: f";;{n}: a (b\n# text = c)\n{spelled(t, named)}"),
    "backslashes": ("", lambda t, n: spelled(t, backslashed)),
    "unindented": ("", lambda t, n: "(ROOT\n" + spelled(t, named, separator=" \n"[n % 2]) + ")"),
    "copied from a page": ("", lambda t, n: spelled(t, named, separator="\n\xa0\xa0")),
    "spreadsheet": ("", lambda t, n: f'"{spelled(t, named)}"\n,,'),
}


@settings(max_examples=25)
@pytest.mark.parametrize("style", STYLES)
@given(trees=st.lists(phrases(st.recursive(TAGGED, phrases, max_leaves=5)), min_size=1, max_size=3))
def test_each_treebank_style_reads_back(style, trees):
    head, write = STYLES[style]
    text = head + lines(write(tree, number) for number, tree in enumerate(trees))
    read = [tree for _, tree in parse_trees(text.split("\n"), "t")]
    assert [(list(zip(t.tokens, t.tags)), set(t.spans)) for t in read] == [
        (tree.pos(), spans_of(tree)) for tree in trees
    ]
    assert [[label for label, _, _ in tree.labels] for tree in read] == [
        [node.label() for node in tree.subtrees() if node.height() > 2] for tree in trees
    ]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("(NP (SYM \\) (N a))", ["\\ a"]),
        ("(NP (N a) (SYM \\))", ["a \\"]),
        ("(NP (SYM \\)\n  (SYM :\\))\n  (N a))", ["\\ :) a"]),
        ("( a b )\n<unk>\n7\n#sun\n;", ["a b", "<unk>", "7", "#sun", ";"]),
        ("#1\n( a b )", ["a b"]),
        ("Trees\n(NP (D a) (N b))\n---\nyes", ["a b", "yes"]),
        ("(ROOT (NP (ID card) (CD 0) (SYM *)))", ["card 0 *"]),
        ("( (NP (NUM 0) (N cats)) (ID 1))", ["0 cats"]),
    ],
)
def test_words_that_look_like_something_else(text, expected):
    assert [" ".join(tree.tokens) for _, tree in parse_trees(text.split("\n"), "t")] == expected


@pytest.mark.parametrize(("before", "tags"), [(20, None), (1000, ["D", "N"])])
def test_a_word_without_a_tag_among_tagged_trees_is_reported(caplog, before, tags):
    trees = parse_trees(["(NP (D a) (N cat))"] * before + ["(NP (D a) (N hot dog))"], "t")
    assert (trees[0][1].tags, trees[-1][1].tags) == (tags, None)
    assert f"t, line {before + 1}: a word has no tag" in caplog.text


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("( a b )\nsome words\n( c d )", "line 2: malformed tree: 'some' is outside"),
        ("/* a note\n( a b )", "line 1: the comment is never closed"),
        ("(NP (D\xa0a))", r"\(D\\xa0a\)' is empty"),
        ('\n["a b c", [[0, 1], [1, 2]]]', r"line 2: the span \[1, 2\] crosses"),
        ('["a b", [[0, 2]]]', "is not an inclusive span of its 2 tokens"),
        ('{"tokens": ["a"], "constituents": [[0, 2]]}', "is not a span of its 1 tokens"),
        ('{"text": "a b"}', "is neither"),
        ('["a b", []]\n["a b", ', "line 2: is not JSON"),
        ('[\n["a b", []]\n]', "line 1: is not JSON with one record a line"),
        ('["a", ' + "[" * 100_000, "too deep"),
    ],
    ids=range(10),
)
def test_faults_are_named(text, message):
    with pytest.raises(InputError, match=message):
        parse_trees(text.split("\n"), "t")


def test_span_files_give_labels_in_pre_order():
    record = ["a cat naps", [[0, 1], [0, 1], [0.0, 2.0]], ["QP", "NP", "S"], ["D", "N", "V"]]
    ((_, tree),) = parse_trees(["```json", json.dumps(record), '["", []]', "```"], "t")
    assert (tree.spans, tree.labels) == (
        [(0, 3), (0, 2)],
        [("S", 0, 3), ("NP", 0, 2), ("QP", 0, 2)],
    )


def test_more_trees_take_no_more_memory():
    def peak(count):
        tracemalloc.start()
        try:
            assert sum(1 for _ in stream_trees(("( a b )" for _ in range(count)), "t")) == count
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(8000) < 1.3 * peak(2000)
