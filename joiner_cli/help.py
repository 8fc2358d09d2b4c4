"""What `--help` adds to the commands: the jobs that they belong to, and an example of each."""

import click

JOBS = {
    "Train words and a graph": ("preprocess", "anchors", "train"),
    "Complete and check a graph": ("predict", "audit"),
    "Match and search": ("match", "nearest", "analogy"),
    "Read documents": ("tag", "extractor", "extract"),
    "Use the vectors elsewhere": ("export", "embed", "jointspace"),
    "Measure and compare": ("report", "eval", "sweep", "info"),
}
EXAMPLES = """
joiner preprocess --triples pato.obo
joiner preprocess --text corpus/ --triples facts.tsv --names names.tsv
joiner anchors --list
joiner train --beta 0.001
joiner train --init runs/week1 --out runs/week2
joiner predict --head "Barack Obama" --relation nationality --explain
joiner predict --relation is_a --top 100 --out suggested.csv
joiner audit --relation is_a --top 50 --out doubted.csv
joiner match "small head"
joiner match --source mouse.owl --out mouse.sssom.tsv
joiner nearest paris --among entities
joiner nearest --text "a singer from Jamaica"
joiner analogy paris france rome
joiner tag --text notes/ --min-probability 0.7
joiner extractor --out extractor
joiner extract extractor --text news/ --out facts.csv
joiner export --what all --out vectors.bin
joiner embed --text titles.txt --out titles.parquet
joiner jointspace fit --pairs capitals.tsv --out capitals
joiner jointspace predict capitals --term italy
joiner jointspace export capitals --out capitals.txt
joiner jointspace compare --pairs capitals.tsv
joiner report --out report.html
joiner eval links --by-relation
joiner eval triples --negatives false.tsv --valid-negatives valid-false.tsv
joiner eval analogy --questions questions-words.txt
joiner eval similarity --pairs wordsim353.tsv
joiner eval alignment
joiner eval unseen --share 0.05
joiner eval relations --sentences nyt10/train.txt
joiner sweep --beta 0,0.001,0.01 --seeds 3 --out sweeps/beta
joiner info runs/week1
""".strip().splitlines()
MOST_EXAMPLES = 2  # in one command's help


class ByJob(click.Group):
    def format_commands(self, context: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, self.commands))
        for job, names in JOBS.items():
            summaries = [(x.ljust(width), self.commands[x].get_short_help_str(200)) for x in names]
            with formatter.section(job):
                formatter.write_dl(summaries)


def add_examples(group: click.Group, path: str = "joiner") -> None:
    for name, command in group.commands.items():
        own = [line for line in EXAMPLES if f"{line} ".startswith(f"{path} {name} ")]
        # Click keeps the lines of a paragraph that starts with \b.
        command.epilog = "\n  ".join(["\b\nFor example:", *own[:MOST_EXAMPLES]])
        if isinstance(command, click.Group):
            add_examples(command, f"{path} {name}")
