"""What belongs to the two lectures alone: their studies, tables, figures and claims."""
