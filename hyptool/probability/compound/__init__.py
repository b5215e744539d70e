"""Laws with a random parameter: a conditional law, averaged over the mixing law of that parameter."""
