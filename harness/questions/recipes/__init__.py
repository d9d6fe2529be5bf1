"""Recipes: raw records in, questions with their truths out."""
