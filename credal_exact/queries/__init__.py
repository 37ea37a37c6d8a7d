"""The kinds of question that a network answers, each reduced to problems for the engine."""
