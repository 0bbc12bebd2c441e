# Draws the times that report.awk has read, on a logarithmic axis, into the file named by the variable chart.
END { if (chart != "") draw() }

function svg(element) { print element > chart }

# across maps 0.05 s to the left edge of the plot.
function across(seconds) { return 60 + 200 * log(seconds / 0.05) / log(10) }

function label(x, y, anchor, text) { svg(sprintf("<text x='%d' y='%d' text-anchor='%s'>%s</text>", x, y + 4, anchor, text)) }

function rule(x1, y1, x2, y2) { svg(sprintf("<path d='M%d %dL%d %d' stroke='#ddd'/>", x1, y1, x2, y2)) }

# Each engine has a shape as well as a colour.
function mark(engine, x, y) {
  if (engine == "millrace") svg(sprintf("<circle cx='%d' cy='%d' r='5' fill='#0072b2'/>", x, y))
  if (engine == "DuckDB") svg(sprintf("<path d='M%d %dl5 9h-10z' fill='#999'/>", x, y - 5))
  if (engine == "Flink") svg(sprintf("<path d='M%d %dh9v9h-9z' fill='#d55e00'/>", x - 4, y - 4))
}

function draw(    top, step, bottom, ticks, engines, i, q, y) {
  top = 44; step = 19; bottom = top + step * queryCount
  svg(sprintf("<svg xmlns='http://www.w3.org/2000/svg' width='760' height='%d' font-family='sans-serif' font-size='12'>", bottom + 44))
  svg("<title>Seconds for each Nexmark query</title><rect width='100%' height='100%' fill='white'/>")
  for (i = split("millrace DuckDB Flink", engines); i > 0; i--) { mark(engines[i], 90 * i - 20, 16); label(90 * i - 10, 16, "start", engines[i]) }
  label(750, 16, "end", "Flink ÷ millrace")
  for (i = split("0.1 0.3 1 3 10 30", ticks); i > 0; i--) {
    rule(across(ticks[i]), top - 10, across(ticks[i]), bottom - 6); label(across(ticks[i]), bottom + 6, "middle", ticks[i])
  }
  label(380, bottom + 26, "middle", "Seconds, on a logarithmic scale. Left is faster.")
  for (i = 1; i <= queryCount; i++) {
    q = queries[i]; y = top + step * (i - 1)
    label(44, y, "end", q); rule(52, y, 696, y)
    if (q in duckdb) mark("DuckDB", across(duckdb[q]), y)
    if (q in flink) { mark("Flink", across(flink[q]), y); label(750, y, "end", sprintf("%.1f×", flink[q] / millrace[q])) }
    mark("millrace", across(millrace[q]), y)
  }
  svg("</svg>")
}
