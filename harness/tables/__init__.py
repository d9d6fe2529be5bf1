"""Tables as people and spreadsheets save them: one reader and one writer."""
