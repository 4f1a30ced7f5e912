"""What the front ends for JAX and PyTorch share. Nothing here imports either library."""
