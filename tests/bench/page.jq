# Draws docs/speed.md from the rows. Each table stands between "<!-- table NAME -->" and
# "<!-- end -->".
include "rows";

def cells: "| \(join(" | ")) |";
def peaks: "\(.ours_peak_mib | number) / \(.peer_peak_mib | number)";
def both: "\(.ours | number) / \(.peer | number)";
def ratio: "**\(.ratio | number)**";

# An array of rows for each line of a table, with one row for each size.
def lines: distinct([.work, .peer_name]) as $key | map(select([.work, .peer_name] == $key));

def plain:
    "| Work | Unit | Peer | Ours / peer | Ratio | Peak MiB |", "|---|---|---|--:|--:|--:|",
    (.[] | [.work, .unit, .peer_name, both, ratio, peaks] | cells);

def growth:
    "| Work, and what grows | Large / usual | Unit | Figures | Ratio | Peak MiB |", "|---|--:|---|--:|--:|--:|",
    (.[] | [.work, "\(.size) / \(.peer_name)", .unit, both, ratio, peaks] | cells);

def by_size:
    [distinct(.size)] as $sizes
    | (["Ours / peer, **ratio**", "Peer", $sizes[], "Peak MiB, last column"] | cells),
      "|---|---|\($sizes | map("--:|") | add)--:|",
      (lines | INDEX(.size) as $rows
        | ["\(.[0].work), \(.[0].unit)", .[0].peer_name,
           ($rows[$sizes[]] | if . then "\(both), \(ratio)" else "" end), (.[-1] | peaks)] | cells);

def table($name):
    if $name == "machine" then "Measured on \([distinct(.machine)] | join(" and "))."
    else map(select(.table == $name))
        | if . == [] then "Not measured." elif $name == "growth" then growth elif any(.size != "") then by_size else plain end
    end;

def page($page):
    . as $rows
    | $page | rtrimstr("\n") | split("<!-- table ")
    | .[1:] |= map((split(" ")[0]) as $name | split("<!-- end -->")[1] as $prose
        | "\($name) -->\n\([$rows | table($name)] | join("\n"))\n<!-- end -->\($prose)")
    | join("<!-- table ");

# The page's headings, and after each the lines of its tables.
def chart_lines($page):
    . as $rows
    | $page | split("\n## ")[1:][]
    | [scan("<!-- table (\\S+)")[0] as $name | $rows | map(select(.table == $name)) | lines] as $lines
    | select($lines != []) | split("\n")[0], $lines[];

# For chart.gp. A point has its line, its ratio, its kind, its rank by size and its label. Two
# empty lines start the second column.
def chart_data($page):
    [chart_lines($page)] as $lines
    | ([$lines | to_entries[] | select(.value | type == "string").key] | min_by(. - ($lines | length) / 2 | fabs)) as $middle
    | "middle = \($middle); lines = \($lines | length)", "$points << END",
      ($lines | to_entries[] | .key as $line | .value
        | if type == "string" then (select($line == $middle) | [], []), [$line, 1, 0, 0, .]
          else length as $count | to_entries[] | (.key + 1 - $count) as $rank | .value
            | [$line, .ratio,
               if .table == "growth" then 3 elif .peer_name | test("^floor|^the target") then 2 else 1 end,
               $rank, if .table == "growth" then .work else "\(.work) | \(.peer_name)" end]
          end | @tsv),
      "END";
