"""What must come out right: the whole order, the winner or the top k. Every command takes its meaning from here."""
