# Writes a synthetic survey of ice-sheet slopes, in degrees, along crossing satellite tracks.
# Coordinates are metres in EPSG:3413.   awk -v rows=4000 -f survey.awk > survey.csv

# awk's own generator differs between implementations.
function uniform() { state = (state * 48271) % 2147483647; return state / 2147483647 }
function normal() { return sqrt(-2 * log(uniform())) * cos(2 * pi * uniform()) }

# A sum of random waves: the first half has a squared exponential covariance, the second an exponential one.
function slope(x, y,    wave, sum) {
    for (wave = 0; wave < waves; wave++) sum += height[wave] * cos(east[wave] * x + north[wave] * y + phase[wave])
    return 2 + sum
}

BEGIN {
    pi = atan2(0, -1); state = 20240229; waves = 400; tracks = 36
    if (!rows) rows = 4000
    for (wave = 0; wave < waves; wave++) {
        rough = wave >= waves / 2
        scale = 80000 * (rough ? sqrt(normal() ^ 2) : 1)
        east[wave] = normal() / scale; north[wave] = normal() / scale; phase[wave] = 2 * pi * uniform()
        height[wave] = sqrt(4 * (rough ? 0.5 : 0.75) / waves)
    }
    print "x,y,slope,slope_sd"
    # Track after track, each from one edge of the basin to the other.
    for (row = 0; row < rows; row++) {
        track = int(row * tracks / rows); share = row * tracks / rows - track
        across = 2 * (track + 0.5) / tracks - 1; along = (2 * share - 1) * 205000 * sqrt(1 - across * across)
        x = 15000 + 235000 * across + (track % 2 ? 0.23 : -0.23) * along; y = along - 2505000
        sd = 0.25 + 0.5 * uniform()
        printf "%.1f,%.1f,%.4f,%.4f\n", x, y, slope(x, y) + sqrt(0.5 + sd * sd) * normal(), sd
    }
}
