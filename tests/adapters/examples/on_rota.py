"""rota's side of race.py: the example's graph as it stands, and a thread for each client."""

import sys
import threading

import numpy
import work

import rota


def embed(model, text):
    return [numpy.asarray(model([text])["vectors"])[0].copy()]


def generate(model, text):
    request = model.start(text, work.MAX_TOKENS)
    return [numpy.array(value) for stream, value in request if stream == "decode.token"]


def play(turn, model, ask):
    lock = threading.Lock()

    def client(number):
        while number is not None:
            turn.answers[number] = ask(model, turn.texts[number])
            with lock:
                turn.end(number)
                number = next(iter(turn.begin()), None)

    threads = [threading.Thread(target=client, args=(number,)) for number in turn.begin()]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()


def main():
    example = sys.argv[1]
    ask = embed if example == "embeddings" else generate
    with rota.Job(work.GRAPHS[example]) as job:
        model = job.model()
        work.take_turns(lambda turn: play(turn, model, ask), sys.stdout)


if __name__ == "__main__":
    main()
