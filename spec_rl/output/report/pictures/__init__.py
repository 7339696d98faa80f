"""Charts as Vega-Lite data, which the page draws in the browser and a notebook shows as images."""
