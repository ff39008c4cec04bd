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
    for (track = 0; track < tracks; track++) start[track] = 560000 * (track + uniform()) / tracks - 265000
    print "x,y,slope,slope_sd"
    while (written < rows) {
        track = int(uniform() * tracks); along = 400000 * (uniform() - 0.5)
        x = start[track] + (track % 2 ? 0.23 : -0.23) * along; y = along - 2505000
        if (((x - 15000) / 245000) ^ 2 + (along / 205000) ^ 2 > 1) continue
        sd = 0.25 + 0.5 * uniform()
        printf "%.1f,%.1f,%.4f,%.4f\n", x, y, slope(x, y) + sqrt(0.5 + sd * sd) * normal(), sd
        written++
    }
}
