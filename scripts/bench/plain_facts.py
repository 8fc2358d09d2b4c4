"""Write held-out facts as plain sentences, in words like their relations' names."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from joiner.store.dataset import ENTITIES, RELATIONS
from joiner.store.run import Run

Fact = tuple[str, str, str]
FACTS = 100

FREEBASE = {
    "/people/person/place_of_birth": "{} was born in {}.",
    "/people/deceased_person/place_of_death": "{} died in {}.",
    "/people/deceased_person/place_of_burial": "{} is buried in {}.",
    "/people/person/nationality": "The nationality of {} is {}.",
    "/people/person/profession": "{} is by profession a {}.",
    "/people/person/religion": "{}'s religion is {}.",
    "/people/person/places_lived./people/place_lived/location": "{} lived for years in {}.",
    "/education/educational_institution/students_graduates./education/education/student": (
        "{1} graduated from {0}."
    ),
    "/people/person/employment_history./business/employment_tenure/company": (
        "{} is employed by {}."
    ),
    "/influence/influence_node/influenced_by": "{} was strongly influenced by {}.",
    "/film/film/produced_by": "{} was produced by {}.",
    "/film/film/written_by": "{1} wrote {0}.",
    "/film/film/edited_by": "{} is a film edited by {}.",
    "/film/film/music": "The music of {} is by {}.",
    "/film/film/featured_film_locations": "{} was filmed in {}.",
    "/film/film/production_companies": "{1} is the production company of {0}.",
    "/music/artist/origin": "{} originated in {}.",
    "/location/location/contains": "{} contains {}.",
    "/organization/organization/place_founded": "{} was founded in {}.",
    "/organization/organization/headquarters./location/mailing_address/citytown": (
        "{} is headquartered in {}."
    ),
}


def plain_facts(
    run: Run, wordings: Mapping[str, str], path: Path, *, other_tails: bool
) -> set[Fact]:
    """Write test triples to a file, each as a paragraph, and return them.

    With `other_tails`, each gets another of the relation's tails, which makes it false.
    """
    random, keys, facts = np.random.default_rng(0), run.keys(ENTITIES), {}
    test, known = run.triples("test"), {*map(tuple, run.facts.tolist())}
    for key, wording in wordings.items():
        relation = run.keys(RELATIONS).index(key)
        own, tails = test[test[:, 1] == relation], run.facts[run.facts[:, 1] == relation, 2]
        for head, _, tail in random.permutation(own)[: FACTS // len(wordings)].tolist():
            others = (x for x in random.permutation(tails) if (head, relation, x) not in known)
            other = int(next(others))
            tail = other if other_tails else tail
            names = (run.name(ENTITIES, end) for end in (head, tail))
            facts[keys[head], key, keys[tail]] = wording.format(*names)
    path.write_text("".join(f"{sentence}\n\n" for sentence in facts.values()), "utf-8")
    return {*facts}
