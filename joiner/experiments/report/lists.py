"""The parts of a run's page that a curator acts on: facts to add, and facts to doubt."""

import numpy as np

from joiner.experiments.report.markup import Section, element, listing, table
from joiner.queries.answers import Wanted
from joiner.queries.audit import audit
from joiner.queries.new_facts import new_facts
from joiner.store.dataset import RELATIONS
from joiner.store.run import Run

# New facts are listed for this many of the commonest relations.
SEARCHED_RELATIONS = 8
FACTS_EACH = 3
REASONS_EACH = 3
# A new fact that is less likely than this is not worth a reader's time.
LEAST_PROBABILITY = 0.1
DOUBTED_FACTS = 15


def new_facts_part(run: Run, quote: bool) -> Section:
    counts = np.bincount(run.triples("train")[:, 1])
    commonest = np.argsort(-counts, kind="stable")[: min(SEARCHED_RELATIONS, (counts > 0).sum())]
    wanted, blocks = Wanted(FACTS_EACH, hide_known=True, explain=True, quote=quote), []
    for relation in commonest.tolist():
        facts = [
            x for x in new_facts(run, relation, wanted) if (x.probability or 0) >= LEAST_PROBABILITY
        ]
        blocks += [element("h3", run.name(RELATIONS, relation))] * bool(facts)
        for fact in facts:
            title = f"{fact.probability:.0%} · {fact.head_name} → {fact.tail_name}"
            blocks += element("p", title, "fact"), listing((fact.reasons or [])[:REASONS_EACH])
    caption = (
        "For the commonest relations: facts that you did not give, and that do not follow from "
        f"those that you did, with a probability of {LEAST_PROBABILITY:.0%} or more. That assumes "
        "that as many facts are missing as were held out, so it is too high for a complete graph."
    )
    body = "\n".join(blocks) or element("p", "There are none.")
    return Section("facts", "The likeliest new facts", caption, body)


def audit_part(run: Run) -> Section:
    """It shows no reasons, since those may quote the user's documents."""
    rows = [
        [x.head_name, x.relation_name, x.tail_name, x.problem, x.suggestion or "", f"{x.score:.1f}"]
        for x in audit(run, None, DOUBTED_FACTS, explain=False)
    ]
    caption = (
        "Each fact was hidden and asked for. An unusual fact scores as low as a wrong one, so read "
        "these as a queue to check. joiner audit gives the reasons, and a table to review."
    )
    body = table(["Head", "Relation", "Tail", "Problem", "Better", "Score"], rows, labels=5)
    return Section("audit", "The least supported facts", caption, body)
