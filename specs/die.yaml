# Is this die loaded towards twos? Roll it 20 times and count them.
# "Six or more" looks suspicious, but a fair die does that one time in ten.
name: Loaded die
h0: binomial(n=20, p=1/6)
alpha: 0.05
tail: right
