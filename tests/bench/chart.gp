# Each row's ratio to its peer, in two columns, from page.jq's chart_data.
height = middle > lines - middle ? middle : lines - middle
set terminal svg size 1400, 15 * height + 130 font 'sans-serif,11' background 'white' noenhanced
set encoding utf8
set datafile separator tab
set logscale x
set xrange [0.005:1000]
set xtics ('0.01' 0.01, '0.1' 0.1, '1' 1, '10' 10, '100' 100) scale 0
set ytics scale 0
set xlabel 'Ratio: to the right of 1, ours is ahead'
set grid xtics ytics linetype 1 linecolor '#e0e0e0'
set arrow from 1, graph 0 to 1, graph 1 nohead linecolor 'black'
set border 0
set style textbox opaque noborder
set tmargin at screen 1 - 65.0 / (15 * height + 130)
set bmargin at screen 50.0 / (15 * height + 130)

ratio_of(kind) = $3 == kind ? ($2 < 0.005 ? 0.005 : $2 > 1000 ? 1000 : $2) : NaN
dot(rank) = 0.75 * 0.8 ** -rank

set multiplot
do for [side = 0:1] {
    set yrange [side * middle + height - 0.5:side * middle - 0.5]
    set lmargin at screen 0.5 * side + 0.28
    set rmargin at screen 0.5 * side + 0.49
    set key at screen 0.55, screen 0.995 center top reverse Left samplen 1
    if (side) { unset key }
    plot $points index side using (NaN):1:ytic($3 > 0 ? strcol(5) : '') notitle, \
        '' index side using ($3 > 0 ? NaN : 1):1:5 with labels center boxed \
            font 'sans-serif Bold,12' notitle, \
        for [kind = 1:3] '' index side using (ratio_of(kind)):1:(dot($4)) \
            with points pointtype 2 * kind + 3 pointsize variable \
            linecolor rgb word('#0072b2 #d55e00 #009e73', kind) \
            title word('"Beside a peer (a larger mark is a later column of its table)" ' . \
                '"Beside a floor or a target" "Beside itself at the usual size"', kind)
}
unset multiplot
