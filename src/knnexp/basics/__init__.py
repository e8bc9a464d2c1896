"""What every other package needs: errors, files, text, threads and fingerprints."""
