"""Stand-ins for GPUs: their traces in /sys, and packages with NVIDIA's names that read them."""
