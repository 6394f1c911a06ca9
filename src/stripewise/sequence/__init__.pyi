from .annotation import Sites as Sites
from .annotation import sites as sites
from .fasta import read_sequences as read_sequences
from .motif_files import read_motifs as read_motifs
from .motifs import Motif as Motif
from .rule import SiteRule as SiteRule
