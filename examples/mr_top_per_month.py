"""The two highest temperatures of each month, as a mapper and a reducer."""

from mrjob.job import MRJob
from mrjob.protocol import TextProtocol


class TopPerMonth(MRJob):
    OUTPUT_PROTOCOL = TextProtocol

    def mapper(self, _, line):
        time, degrees = line.split("\t")
        yield time[:7], int(degrees[:-1])

    def reducer(self, month, degrees):
        highest = sorted(degrees, reverse=True)[:2]
        yield month, "\t".join(str(number) for number in highest)


if __name__ == "__main__":
    TopPerMonth.run()
