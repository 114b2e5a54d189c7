"""Networks by name, pretrained backbones and users' own modules, all in one form."""

from labelsift.deep.networks.catalogue import NETWORKS, build_network, input_statistics
from labelsift.deep.networks.network import Network, reset

__all__ = ["NETWORKS", "Network", "build_network", "input_statistics", "reset"]
