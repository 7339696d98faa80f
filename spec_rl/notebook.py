class ShownInNotebooks:
    def _repr_html_(self) -> str | None:
        # The one import that goes up the layers: a notebook asks the object itself.
        from spec_rl.output.report.notebook import to_html

        return to_html(self)
