"""What only a whole figure shows: clusters, lines, curves, outlines and symmetry.

Each *survey* takes a ``Figure`` and gives a number for the figure, for each object or for each
pair, with NaN where there is none. Nothing here needs torch.
"""
