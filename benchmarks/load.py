def run(s, o):
    pass
