"""The Kemeny ranking, exactly and approximately. docs/consensus.md outlines the search.

`solve` splits a problem into `components`, and hands each to `subsets` or, if that is too large, to `branching`.
`branching` takes its lower bounds from `relaxation`, whose loops are in `triangles`, and its orders from `polish`.
"""
