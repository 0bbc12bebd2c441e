# Prints the tables of compare.sh from flink.tsv, duckdb.tsv and millrace.txt.
BEGIN {
  # The bare scans that are nearest to what each stateful query reads.
  reads["q3"] = reads["q8"] = "person_narrow auction_narrow"
  reads["q4"] = reads["q6"] = "auction_narrow bid_narrow"
  reads["q5"] = reads["q11"] = reads["q13"] = reads["q15"] = reads["q16"] = reads["q17"] = "bid_narrow"
  reads["q7"] = "q0"
  reads["q9"] = "auction_whole q0"
  reads["q18"] = reads["q19"] = "bid_whole"
  reads["q20"] = "auction_whole bid_whole"
  reads["q23"] = "person_whole auction_whole bid_whole"
}

# Flink's figure is half its CPU time, as if it never waited on either core, from its better tuning.
FILENAME ~ /flink.tsv$/ && $2 ~ /^[0-9.]+$/ && (!($1 in flink) || $3 / 2 < flink[$1]) { flink[$1] = $3 / 2 }
FILENAME ~ /duckdb.tsv$/ { duckdb[$1] = $2 }
FILENAME ~ /millrace.txt$/ && $6 == "correct" {
  if ($1 ~ /^q/) queries[++queryCount] = $1; else scans[++scanCount] = $1
  millrace[$1] = $2; cpu[$1] = $4; peak[$1] = $5
}

END {
  printQueries()
  if (scanCount) { printScans(); printOperators() }
}

function cell(times, name) { return name in times ? sprintf("%.2f", times[name]) : "" }

function printQueries(    i, q, n, theirs, ours, batch) {
  print "| Query | Flink, s | DuckDB, s | millrace, s | Flink ÷ millrace | CPU, s | Peak, MB |\n|---|--:|--:|--:|--:|--:|--:|"
  for (i = 1; i <= queryCount; i++) {
    q = queries[i]
    printf "| %s | %s | %s | %.2f | %s | %s | %s |\n", q, cell(flink, q), cell(duckdb, q), millrace[q],
      q in flink ? sprintf("%.1f", flink[q] / millrace[q]) : "", cpu[q], peak[q]
    if (q in flink) { theirs += log(flink[q]); batch += log(duckdb[q]); ours += log(millrace[q]); n++ }
  }
  if (n) printf "| Geometric mean of the %d that all ran | %.2f | %.2f | %.2f | %.1f | | |\n",
    n, exp(theirs / n), exp(batch / n), exp(ours / n), exp((theirs - ours) / n)
}

function printScans(    i, s) {
  print "\n| Bare scan | Flink, s | DuckDB, s | millrace, s |\n|---|--:|--:|--:|"
  for (i = 1; i <= scanCount; i++) { s = scans[i]; printf "| %s | %s | %s | %.2f |\n", s, cell(flink, s), cell(duckdb, s), millrace[s] }
}

# lessScans returns a query's time without that of its scans, or "" if one of them was not timed.
function lessScans(times, q,    names, i, left) {
  left = times[q]
  for (i = split(reads[q], names); i > 0; i--) {
    if (!(names[i] in times)) return ""
    left -= times[names[i]]
  }
  return left
}

# A query that took no longer than its scans, on either engine, keeps its row but has no ratio.
function printOperators(    i, q, theirs, ours, both, sum, n) {
  print "\n| Query | Scans taken off | Flink, s | millrace, s | Flink ÷ millrace |\n|---|---|--:|--:|--:|"
  for (i = 1; i <= queryCount; i++) {
    if (!((q = queries[i]) in reads) || !(q in flink)) continue
    theirs = lessScans(flink, q); ours = lessScans(millrace, q)
    if (theirs == "" || ours == "") continue
    if (both = theirs > 0 && ours > 0) { sum += log(theirs / ours); n++ }
    printf "| %s | %s | %.2f | %.2f | %s |\n", q, reads[q], theirs, ours, both ? sprintf("%.1f", theirs / ours) : "none"
  }
  if (n) printf "| Geometric mean of the %d with a ratio | | | | %.1f |\n", n, exp(sum / n)
}
