"""What the hand-tuned rungs share. None of it is needed to read or copy the other rungs.

    jit        compiles a function and splits its work among threads (`launch` starts them)
    cache      says whether compiled code may be kept on disk
    pointers   arrays without Numba's bookkeeping
    vectors    instructions that work on several numbers at once
    exp_log    exp and log on vectors, and `softmax` on top of them
    matrix     reads a matrix of any type and memory order
    scratch    working memory for each thread

The tuned code uses these terms:

    vector     numbers that one instruction works on at once (SIMD)
    lane       one position in a vector. A register has LANES of them: 4 or 8 float64
    strip      a vector of STRIP = 4 × LANES numbers, held in four registers
    part       one thread's share of the work
    line       a row or a column of a matrix, whichever is stored in one piece
    tile       a run of rows that is small enough to stay in the processor's cache
    stride     the number of elements from the start of one line to the start of the next
    prefetch   ask the processor to load memory that will be needed soon
"""
