"""A trained ON-LSTM."""

from vgnsl_plugin.parsers.neural import DistanceParser
from vgnsl_plugin.systems.onlstm.network import OnLstmDistances


class OnLstmParser(DistanceParser):
    """Splits at the distances of one layer's master forget gate."""

    kind = "onlstm"
    network_class = OnLstmDistances
