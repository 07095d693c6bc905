"""A trained PRPN."""

from vgnsl_plugin.parsers.neural import DistanceParser
from vgnsl_plugin.systems.prpn.network import PrpnDistances


class PrpnParser(DistanceParser):
    """Splits at the distances of PRPN's parsing network."""

    kind = "prpn"
    network_class = PrpnDistances
