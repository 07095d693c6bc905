"""Everything registered with AllenNLP. `vgnsl_plugin.components.Name` is the stable path."""

from importlib import import_module, metadata

from vgnsl_plugin.systems.compound_pcfg.model import CompoundPcfg
from vgnsl_plugin.systems.concreteness.model import Brysbaert, Hessel, Turney
from vgnsl_plugin.systems.grammar import boundaries, revisions
from vgnsl_plugin.systems.grammar.bonuses import SpanBonus
from vgnsl_plugin.systems.grammar.model import Grammar
from vgnsl_plugin.systems.grammar.pcfg import Pcfg, Tables
from vgnsl_plugin.systems.gumbel.model import Gumbel
from vgnsl_plugin.systems.onlstm.model import OnLstm
from vgnsl_plugin.systems.pmi.model import Pmi
from vgnsl_plugin.systems.prpn.model import Prpn
from vgnsl_plugin.systems.regions.matcher import RegionMatcher
from vgnsl_plugin.systems.trivial import TrivialTrees
from vgnsl_plugin.systems.vc_pcfg.model import VcPcfg
from vgnsl_plugin.systems.vgnsl.easy_first import EasyFirstParser
from vgnsl_plugin.systems.vgnsl.matcher import Matcher
from vgnsl_plugin.systems.vgnsl.model import Vgnsl
from vgnsl_plugin.systems.vgnsl.reinforce import Merges, Reinforce
from vgnsl_plugin.training.data.fields import Batch
from vgnsl_plugin.training.data.loader import CaptionLoader
from vgnsl_plugin.training.data.reader import ImageCaptionReader
from vgnsl_plugin.training.data.vocabulary import CaptionVocabulary
from vgnsl_plugin.training.metrics import ConstituencyF1, Perplexity, Retrieval
from vgnsl_plugin.training.models.base import TreeModel
from vgnsl_plugin.training.models.image_projection import ImageProjection
from vgnsl_plugin.training.models.stored import StoredParser
from vgnsl_plugin.training.optimizers.fused_adam import FusedAdam
from vgnsl_plugin.training.optimizers.plateau import Plateau
from vgnsl_plugin.training.predictor import TreePredictor
from vgnsl_plugin.training.trainer.callback import CaptionTraining
from vgnsl_plugin.training.trainer.checkpointer import AtomicCheckpointer
from vgnsl_plugin.training.trainer.run import CaptionRun

# Other packages' models register themselves when they are imported.
for _entry in metadata.entry_points(group="vgnsl_plugin.models"):
    import_module(_entry.module)

__all__ = [name for name in dir() if name[0].isupper()]
