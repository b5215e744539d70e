# A radar does not know its noise level, so it divides each cell's power by the mean of its neighbours.
# That ratio has an F law whatever the level, and so a constant false-alarm rate. What SNR does it need?
name: Cell-averaging CFAR
let: {snr: 14dB, cells: 16}
h0: f(2, 2 * cells)
h1: f(2, 2 * cells, nc=2 * snr)
alpha: 1e-6
tail: right
rule: significance
