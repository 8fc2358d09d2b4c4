"""The name and the column of each feature of a candidate. Importing this does not load Numba.

A stored network lists the names of its inputs, so columns may be added and reordered freely.
Every feature is 0 or more. `shortlist.py` computes their values.
"""

from enum import IntEnum, auto


class Channel(IntEnum):
    """What a path is made of. Each channel has its own `PathScore` features."""

    FACT = 0  # this and the next eight are single edges
    MENTIONS = auto()  # the source's description mentions the end
    MENTIONED = auto()  # the reverse
    NAME = auto()  # the source's name equals, ends in or contains the end's
    NEAR = auto()  # the corpus mentions the two together
    CUE = auto()  # as MENTIONS, but labelled by the words beside the mention
    CUED = auto()  # the reverse
    BETWEEN = auto()  # as NEAR, but labelled by the words between the two
    DIFFERENCE = auto()  # the two names differ by one word, which labels the edge
    TWO_FACTS = auto()
    TWO_WITH_TEXT = auto()
    THREE_FACTS = auto()


class PathScore(IntEnum):
    """Summaries of the paths from the query entity to a candidate."""

    BEST_RULE = 0  # the highest confidence of a rule that one of them matches
    ALL_RULES = auto()  # the sum of those confidences
    WEIGHTED_WALK = auto()  # the sum of confidence times random-walk probability, as in PRA
    WALK = auto()  # the sum of random-walk probabilities; for DIFFERENCE, only with a rule


class TermKind(IntEnum):
    """An entity has one TF-IDF bag of each kind."""

    FACTS = 0  # a term is a directed relation with its answer
    WORDS = auto()  # the stems in its names and its description
    SPELLING = auto()  # the character n-grams of its names
    ROLES = auto()  # the directed relations that it has triples of


class Vote(IntEnum):
    """What the entities that are similar to the query entity say, for each kind but ROLES."""

    COSINE = 0  # of the candidate itself with the query entity
    ALL_VOTERS = auto()  # the sum of squared cosines of the similar entities that have this answer
    NEAREST_VOTER = auto()  # the highest of those cosines
    BEST_TERM = auto()  # the confidence of the best rule "has this term, so has this answer"
    ALL_TERMS = auto()  # the sum of squared confidences of such rules


class Overlap(IntEnum):
    """How many of the candidate's terms are found elsewhere, for each kind of term."""

    QUERY_ENTITY = 0
    KNOWN_ANSWERS = auto()
    RAREST_WITH_KNOWN_ANSWERS = auto()  # the single most distinctive of those terms
    NEIGHBOURS = auto()  # those of the query entity, in the graph
    ALL_ANSWERS = auto()  # of the directed relation


# The first columns are three blocks, with a row of features for each channel or kind of term.
PATH_SCORES, VOTE_SCORES, OVERLAP_SCORES = len(PathScore), len(Vote), len(Overlap)
PATHS = 0
VOTES = PATHS + len(Channel) * PATH_SCORES
OVERLAPS = VOTES + TermKind.ROLES * VOTE_SCORES


class Feature(IntEnum):
    """The columns after the blocks."""

    # Cosine distances of the candidate from the query entity, and from its known answers.
    ENTITY_DISTANCE = OVERLAPS + len(TermKind) * OVERLAP_SCORES
    KNOWN_ANSWERS_DISTANCE = auto()
    TEXT_DISTANCE = auto()  # between the vectors that the two entities' texts give
    WORDS_DISTANCE = auto()  # between the means of their words' vectors

    # L1 distances from where the relation moves the query entity, with text vectors put in for
    # the candidate's vector, for both, or for the query entity's.
    MOVED_TO_TEXT = auto()
    TEXT_MOVED_TO_TEXT = auto()
    TEXT_MOVED = auto()

    VECTOR_GAP = auto()  # from the best score that the vectors give any candidate
    VECTOR_RANK = auto()
    VECTOR_DISTANCE = auto()  # the negated score, for models that score by distance
    IS_QUERY_ENTITY = auto()

    TIMES_AN_ANSWER = auto()  # the candidate's triples as an answer of this directed relation
    TIMES_A_QUERY = auto()  # and its triples at the other end
    DEGREE = auto()  # this and the next three are the candidate's `Count` columns
    DESCRIPTION_LENGTH = auto()
    NAMESAKES = auto()
    MENTIONS = auto()

    # Where the candidate lies in a hierarchy of classes, beside the query's known answers.
    IS_ABOVE_KNOWN = auto()
    BELOW_KNOWN = auto()  # 1 over the number of edges up to a known answer
    NEAR_KNOWN = auto()  # the same, up to a known answer or an ancestor of one
    PARENT_VOTES = auto()  # the most votes that one of its parents gets
    CHILD_VOTES = auto()

    # These are the same for all the candidates of a query.
    KNOWN_ANSWERS = auto()
    QUERY_DEGREE = auto()
    ANSWERS_PER_ENTITY = auto()
    ENTITIES_PER_ANSWER = auto()
    QUERY_DESCRIPTION_LENGTH = auto()

    # The kernel leaves these to `Shortlister`, which computes them with NumPy.
    TYPE_MISFIT = auto()  # the negated logarithm of the chance that its type fits the relation
    VECTOR_VOTE = auto()  # for a query entity with no triples: the vote of the entities near it
    STRONGEST_RULE = auto()  # the best confidence in any channel
    TIMES_REJECTED = auto()  # the other entities for which this answer was given as false
    NEAREST_REJECTION = auto()  # the highest cosine of one of those with the query entity

    # These are last, and are 0 unless the run has a pretrained encoder. `encoded.py` computes them.
    ENCODED_COSINE = auto()  # of the candidate with the query entity
    ENCODED_VOTE = auto()  # of the entities that are most similar to the query entity
    ENCODED_SHARP_VOTE = auto()  # the same, with nearly all the weight on the first few
    # Each of the rest is a pair: a cosine with a whole group, and with its nearest member.
    ENCODED_SOURCES = auto()  # of the query entity, with those that have the candidate as an answer
    ENCODED_NEAREST_SOURCE = auto()
    ENCODED_AROUND = auto()  # of the query entity, with all the candidate's neighbours
    ENCODED_NEAREST_AROUND = auto()
    ENCODED_KNOWN = auto()  # of the candidate, with the query's known answers
    ENCODED_NEAREST_KNOWN = auto()
    ENCODED_NEIGHBOURS = auto()  # of the candidate, with the query entity's neighbours
    ENCODED_NEAREST_NEIGHBOUR = auto()


class Count(IntEnum):
    """The columns of the table of counts that describes each entity."""

    DEGREE = 0
    DESCRIPTION_LENGTH = auto()  # in words
    NAMESAKES = auto()  # entities that share one of its names
    MENTIONS = auto()  # in descriptions


NAMES = [
    name.lower()
    for name in (
        *(f"paths.{channel.name}.{score.name}" for channel in Channel for score in PathScore),
        *(f"votes.{kind.name}.{vote.name}" for kind in [*TermKind][:-1] for vote in Vote),
        *(f"overlap.{kind.name}.{overlap.name}" for kind in TermKind for overlap in Overlap),
        *(feature.name for feature in Feature),
    )
]
COLUMNS = {name: column for column, name in enumerate(NAMES)}
