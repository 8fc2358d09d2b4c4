"""The `joiner` command, and the one place where failures become exit statuses."""

import atexit
import gc
import signal
import sys

import click

from joiner import api
from joiner_cli.anchors import anchors
from joiner_cli.audit import audit
from joiner_cli.embed import embed
from joiner_cli.evaluate import evaluate
from joiner_cli.export import export
from joiner_cli.help import ByJob, add_examples
from joiner_cli.info import info
from joiner_cli.jointspace import jointspace
from joiner_cli.match import match
from joiner_cli.output import log
from joiner_cli.preprocess import preprocess
from joiner_cli.progress import showing_progress
from joiner_cli.queries import analogy, nearest, predict
from joiner_cli.relations import extract, extractor, relations
from joiner_cli.report import report
from joiner_cli.streams import protect_streams
from joiner_cli.sweep import sweep
from joiner_cli.tag import tag
from joiner_cli.train import train

evaluate.add_command(relations)


@click.group(
    cls=ByJob,
    commands=[
        preprocess,
        anchors,
        train,
        evaluate,
        nearest,
        analogy,
        predict,
        audit,
        match,
        tag,
        embed,
        export,
        info,
        jointspace,
        extractor,
        extract,
        sweep,
        report,
    ],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(api.__version__, prog_name="joiner")
def cli() -> None:
    """Train words, entities and relations into one vector space.

    Start with `joiner preprocess` and `joiner train`. The other commands then use the latest run.
    """


add_examples(cli)


def main() -> None:
    # At Python's default, the garbage collector would walk a large graph's lists again and again,
    # and once more at exit.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    run_command(cli, "joiner")


def run_command(command: click.Command, name: str) -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # unwind, so drafts are removed
    protect_streams()
    try:
        try:
            with showing_progress():
                command(prog_name=name)
        finally:
            sys.stdout.flush()  # at exit, it would be too late to report a full disk
    except api.JoinerError as error:
        log("\n\n".join([f"Error: {error}", *getattr(error, "__notes__", ())]))
        sys.exit(2 if isinstance(error, api.UsageError) else 1)
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        log(f"Error: {place}{error.strerror or error}.")
        sys.exit(1)
    except MemoryError:
        log("Error: out of memory.")
        sys.exit(1)
