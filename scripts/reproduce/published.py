"""The figures of Rosso, Yang and Cudré-Mauroux (2019), on their own data."""

ANALOGY = {"skipgram": 56.3, "glove": 47.2, "an": 38.9, "aa": 50.7, "both": 40.5, "score": 57.9}
HITS_AT_10 = {  # raw heads, raw tails, filtered heads, filtered tails
    "transe": (37.1, 44.6, 41.7, 49.2),
    "transh": (38.7, 45.4, 46.1, 52.6),
    "transd": (38.9, 43.1, 48.6, 52.7),
    "distmult": (35.7, 36.8, 44.5, 45.4),
    "an": (41.4, 49.1, 53.9, 60.8),
    "aa": (40.1, 46.3, 52.4, 58.0),
    "both": (40.9, 48.7, 52.5, 59.7),
    "score": (42.2, 48.9, 56.2, 62.1),
}
HOURS = {"apart": 14.3, "both": 37.6, "score": 26.8}  # on 30 threads
