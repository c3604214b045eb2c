"""report.html: one page that opens offline. Python gathers the facts and the browser draws them."""
