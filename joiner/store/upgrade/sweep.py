"""Sweeps of older formats. Their runs are upgraded as any run is."""

from joiner.store.storage import Fields
from joiner.store.upgrade.settings import upgrade_settings
from joiner.store.upgrade.step import Step


def _manifest_2(fields: Fields) -> None:
    arms = fields["settings"]
    # Format 1 had no variants, so each arm was named after its model.
    fields["models"] = {arm: arm for arm in arms if "+" not in arm} | fields.get("models", {})
    fields["changed_defaults"] = {arm: upgrade_settings(own) for arm, own in arms.items()}


STEPS = {2: Step(_manifest_2)}
