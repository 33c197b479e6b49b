"""Which phrases predict a label, and whether they do so in every group."""
