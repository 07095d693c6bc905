"""The component among spaCy's own: entities before it, and merging and checking after it."""

import pytest
import spacy

from tests.support.pipelines import pipeline, texts

FIRST = "A poster of Panic! At The Disco hangs on a wall."


@pytest.mark.parametrize("model", ["grammar_coco", "phrases_en"])
def test_no_sentence_starts_inside_an_entity(model):
    nlp = pipeline(model)
    ruler = nlp.add_pipe("entity_ruler", first=True)
    ruler.add_patterns([{"label": "ORG", "pattern": "Panic! At The Disco"}])
    assert texts(nlp(f"{FIRST} A dog barks.").sents) == [FIRST, "A dog barks."]
    nlp.add_pipe("merge_entities")
    assert "Panic!_At_The_Disco" in next(nlp(FIRST).sents)._.parse_string


@pytest.mark.parametrize("model", ["grammar_coco", "phrases_en"])
def test_every_sentence_has_a_tree_after_any_merge_across_sentences(model):
    nlp = pipeline(model)
    for start in range(5):
        for end in range(6, 12):
            doc = nlp("A poster of Panic! At The Disco hangs here. A dog barks.")
            with doc.retokenize() as retokenizer:
                retokenizer.merge(doc[start:end])
            for sentence in doc.sents:
                assert list(sentence._.tree.tokens) == texts(sentence)


def test_the_pipeline_knows_what_the_model_assigns(tmp_path):
    def problems(nlp):
        nlp.add_pipe("merge_noun_chunks")
        return nlp.analyze_pipes()["problems"]["merge_noun_chunks"]

    pipeline("phrases_en").to_disk(tmp_path)
    moved = spacy.load(tmp_path, config={"components.vgnsl_parser.model": "gone/model.tar.gz"})
    assert problems(pipeline("phrases_en")) == problems(moved) == []
    assert problems(pipeline("grammar_coco")) == ["token.dep", "token.tag", "token.pos"]
    assert "span._.my_tree" in pipeline(prefix="my_").get_pipe_meta("vgnsl_parser").assigns
