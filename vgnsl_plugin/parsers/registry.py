"""The kinds of stored parser: ours, and those that other packages add through an entry point."""

from importlib.metadata import EntryPoint, entry_points

from vgnsl_plugin.parsers.base import Parser

_GROUP = "vgnsl_plugin.parsers"

# Imported on demand, since some kinds need numba or torch.
KINDS = {
    "trivial": "vgnsl_plugin.parsers.trivial:TrivialParser",
    "vgnsl": "vgnsl_plugin.systems.vgnsl.parser:VgnslParser",
    "vgnsl_torch": "vgnsl_plugin.systems.vgnsl.torch_parser:TorchVgnslParser",
    "vgnsl_regions": "vgnsl_plugin.systems.regions.parser:RegionParser",
    "grammar": "vgnsl_plugin.systems.grammar.parser:GrammarParser",
    "consensus": "vgnsl_plugin.systems.consensus:ConsensusParser",
    "phrases": "vgnsl_plugin.systems.labeller.parser:PhraseParser",
    "syntax": "vgnsl_plugin.systems.syntax.parser:SyntaxParser",
    "pmi": "vgnsl_plugin.systems.pmi.parser:PmiParser",
    "concreteness": "vgnsl_plugin.systems.concreteness.parser:ConcretenessParser",
    "prpn": "vgnsl_plugin.systems.prpn.parser:PrpnParser",
    "onlstm": "vgnsl_plugin.systems.onlstm.parser:OnLstmParser",
    "gumbel": "vgnsl_plugin.systems.gumbel.parser:GumbelParser",
    "compound_pcfg": "vgnsl_plugin.systems.compound_pcfg.parser:CompoundPcfgParser",
}


class UnavailableKind(Exception):
    """A stored parser needs code that isn't installed. The message follows the model's name."""


def parser_class(kind: str) -> type[Parser]:
    """The class of a stored `kind`. It must be registered, so a model file can't import code."""
    if kind not in KINDS and not entry_points(group=_GROUP, name=kind):
        raise UnavailableKind(
            f"is from another package or a newer release: the parser kind {kind!r} is missing. "
            "Upgrade vgnsl_plugin, or install the package that adds it"
        )
    try:
        if kind in KINDS:
            return EntryPoint(kind, KINDS[kind], _GROUP).load()
        return entry_points(group=_GROUP)[kind].load()
    except ModuleNotFoundError as error:
        name = error.name
        raise UnavailableKind(f"is of a kind that needs {name}: pip install {name}") from None
