"""Lay a chart out once, and draw it with Plotly or as SVG."""
