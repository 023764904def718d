from bayesmodels.cli import start

start()
