"""The models of GEMSTAT (He, Samee, Blatti and Sinha 2010)."""
