"""Sweeps of older formats. Their runs are upgraded as any run is."""

from joiner.store.storage import Fields
from joiner.store.upgrade.settings import upgrade_settings
from joiner.store.upgrade.step import Step


def _manifest_2(fields: Fields) -> None:
    arms = fields["settings"]
    fields["changed_defaults"] = {arm: upgrade_settings(own) for arm, own in arms.items()}


STEPS = {2: Step(_manifest_2)}
