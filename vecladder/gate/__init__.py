"""Is the working tree slower, hungrier or different from a base commit?"""
