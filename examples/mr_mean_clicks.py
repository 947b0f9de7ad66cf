"""The mean number of clicks for each product, rounded down, as a mapper and a reducer."""

from mrjob.job import MRJob


class MeanClicks(MRJob):
    def mapper(self, _, line):
        product, clicks = line.split("\t")
        yield product, int(clicks)

    def reducer(self, product, clicks):
        total = count = 0
        for number in clicks:
            total += number
            count += 1
        yield product, total // count


if __name__ == "__main__":
    MeanClicks.run()
