"""Everything registered with AllenNLP. `vgnsl_plugin.components.Name` is the stable path."""

from vgnsl_plugin.components.callback import CaptionTraining
from vgnsl_plugin.components.checkpointer import AtomicCheckpointer
from vgnsl_plugin.components.loader import CaptionLoader
from vgnsl_plugin.components.metrics import ConstituencyF1, Retrieval
from vgnsl_plugin.components.models.concreteness import Brysbaert, Hessel, Turney
from vgnsl_plugin.components.models.fitted import Pmi, TrivialTrees
from vgnsl_plugin.components.models.grammar import Grammar
from vgnsl_plugin.components.models.gumbel import Gumbel
from vgnsl_plugin.components.models.language_models import OnLstm, Prpn
from vgnsl_plugin.components.models.stored import StoredParser
from vgnsl_plugin.components.models.vgnsl import Vgnsl
from vgnsl_plugin.components.optimizer import FusedAdam
from vgnsl_plugin.components.predictor import TreePredictor
from vgnsl_plugin.components.reader import ImageCaptionReader
from vgnsl_plugin.components.vocabulary import CaptionVocabulary

__all__ = [
    "AtomicCheckpointer",
    "Brysbaert",
    "CaptionLoader",
    "CaptionTraining",
    "CaptionVocabulary",
    "ConstituencyF1",
    "FusedAdam",
    "Grammar",
    "Gumbel",
    "Hessel",
    "ImageCaptionReader",
    "OnLstm",
    "Pmi",
    "Prpn",
    "Retrieval",
    "StoredParser",
    "TreePredictor",
    "TrivialTrees",
    "Turney",
    "Vgnsl",
]
