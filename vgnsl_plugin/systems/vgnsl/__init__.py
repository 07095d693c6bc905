"""VG-NSL (Shi, Mao, Gimpel and Livescu 2019), and where the paper's equations are.

    section 3.1   score, combine               easy_first.py: `MlpParser.score`, `combine`
    section 3.2   m(v, c) = cos(Φv, c)         matcher.py: `Matcher.similarity`
    section 3.3   the matching loss            matcher.py: `released_matching`, `printed_matching`
    equation 1    concrete(z, v)               hinges.py: `concreteness_term`
    section 3.4   abstract(z, v)               hinges.py: `abstractness_term`
    equations 2 and 3, the reward              reinforce.py: `Reinforce.reward`

Edit any of them, and the edit is what trains. The compiled kernels are used only while they give
the same results as that code: see agreement.py.
"""
