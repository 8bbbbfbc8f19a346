"""Learns what each test depends on: the functions that it enters, the files that it reads, the state that it leaves."""
