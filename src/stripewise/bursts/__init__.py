"""How does the promoter switch in living cells? Bursts from MS2 traces."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
