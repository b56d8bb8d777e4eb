// Fits the cost model to measured times, and needs no GPU.
//
//   fit-costs cuda/conv/fitted.cuh GROUPS TIMES...
//
// TIMES is what `bench-network ... tilings` prints. The header's constants are rewritten in GROUPS,
// such as tiled,direct. Each network's line says how much slower than the best the model's choices
// were, before and after, and how far off its estimates are.
#include "conv/candidates.cuh"
#include "conv/cost.cuh"

#include <cstring>
#include <fstream>
#include <iostream>
#include <map>
#include <regex>
#include <sstream>
#include <vector>

using namespace dnt;

namespace {

struct Measured {
    int count; // in its network
    Convolution conv;
    std::vector<dnt_candidate> timed;
};

struct Network {
    std::string title;
    Card card;
    std::vector<Measured> convolutions;
};

Card read_card(std::istream &words) {
    Card card = {};
    words >> card.capability >> card.code >> card.hopper >> card.multiprocessors >>
        card.kilohertz >> card.memory_kilohertz >> card.memory_bus_bits >> card.shared_per_block >>
        card.shared_per_multiprocessor >> card.shared_reserved;
    return card;
}

Measured read_convolution(std::istream &words) {
    dnt_task task = {};
    dnt_tensor &in = task.inputs[0], &out = task.output;
    dnt_convolution_op &op = task.op.convolution;
    int count, bytes, shortcuts, activation, groups, ending;
    words >> count >> bytes >> in.n >> in.h >> in.w >> in.c >> out.h >> out.w >> out.c >>
        op.window.size >> op.window.stride_x >> op.window.pad >> shortcuts >> activation >>
        groups >> task.follower_output.c >> ending;
    in.type = out.type = task.follower_output.type = bytes == 1              ? DNT_I8
                                                     : bytes == sizeof(half) ? DNT_F16
                                                                             : DNT_F32;
    out.n = in.n;
    op.window.stride_y = op.window.stride_x;
    op.window.dilation = 1;
    op.filter = {in.c, out.c, groups, op.window.size, in.c};
    op.activation = op.follower.activation = dnt_activation(activation);
    op.has_follower = task.follower_output.c > 0;
    if (ending == DNT_THEN_POOL) op.ending = DNT_THEN_POOL, out.h /= 2, out.w /= 2;
    task.input_count = 1 + shortcuts;
    return {count, Convolution(task), {}};
}

std::map<std::string, dnt_kernel> kernels_by_name(const Convolution &conv, const Card &card) {
    dnt_candidate candidates[DNT_MOST_CANDIDATES];
    std::map<std::string, dnt_kernel> named;
    for (int i = 0, count = Candidates(conv, card, candidates).list(); i < count; i++) {
        char name[80];
        name_kernel(candidates[i].kernel, name, sizeof name);
        named[name] = candidates[i].kernel;
    }
    return named;
}

// Kernels that are no longer listed are passed over.
void read_times(std::istream &file, std::vector<Network> &networks) {
    std::string line, first, title;
    std::map<std::string, dnt_kernel> named;
    while (std::getline(file, line)) {
        std::istringstream words(line);
        std::string rest;
        words >> first >> std::ws;
        if (first == "#") {
            std::getline(words, title);
        } else if (first == "card") {
            networks.push_back({title, read_card(words), {}});
        } else if (first == "convolution" && !networks.empty()) {
            Network &network = networks.back();
            network.convolutions.push_back(read_convolution(words));
            named = kernels_by_name(network.convolutions.back().conv, network.card);
        } else if (std::getline(words, rest) && named.count(rest) && std::stod(first) > 0) {
            networks.back().convolutions.back().timed.push_back({named[rest], std::stod(first)});
        }
    }
}

// Sums of microseconds over a network's convolutions.
struct Outcome {
    double best = 0, chosen = 0;
    double likely = 0; // the same for a choice that wavers among near ties, and so changes smoothly
    double error = 0;  // squared, of the logarithms of the estimates, weighted by `best`
};

void judge(const Measured &measured, const Card &card, const Fitted &fitted, Outcome &outcome) {
    constexpr double WAVERING = 0.02;
    double best = INFINITY, cheapest = INFINITY, chosen = 0;
    std::vector<double> estimates(measured.timed.size());
    for (size_t i = 0; i < measured.timed.size(); i++) {
        estimates[i] = estimate(measured.conv, measured.timed[i].kernel, card, fitted);
        best = fmin(best, measured.timed[i].microseconds);
        if (estimates[i] < cheapest)
            cheapest = estimates[i], chosen = measured.timed[i].microseconds;
    }
    double odds = 0, likely = 0, weights = 0, error = 0;
    for (size_t i = 0; i < measured.timed.size(); i++) {
        double time = measured.timed[i].microseconds, miss = log(estimates[i] / time);
        double chance = exp((1 - estimates[i] / cheapest) / WAVERING),
               weight = best * best / (time * time);
        odds += chance;
        likely += chance * time;
        weights += weight;
        error += weight * miss * miss;
    }
    outcome.best += measured.count * best;
    outcome.chosen += measured.count * chosen;
    outcome.likely += measured.count * likely / odds;
    outcome.error += measured.count * best * error / weights;
}

Outcome judge(const Network &network, const Fitted &fitted) {
    Outcome outcome;
    for (const Measured &measured : network.convolutions)
        if (!measured.timed.empty()) judge(measured, network.card, fitted, outcome);
    return outcome;
}

// Good choices are the aim. Good estimates keep the constants true, for cards that were not timed.
double loss(const std::vector<Network> &networks, const Fitted &fitted) {
    double sum = 0;
    for (const Network &network : networks) {
        Outcome outcome = judge(network, fitted);
        sum += (outcome.likely + outcome.error) / outcome.best;
    }
    return sum;
}

constexpr int CONSTANTS = sizeof(Fitted) / sizeof(double);

double &constant(Fitted &fitted, int index) {
    return reinterpret_cast<double *>(&fitted)[index];
}

const char *group_of(int index) {
    size_t offset = index * sizeof(double);
    return offset < offsetof(Fitted, wgmma)      ? "tiled"
           : offset < offsetof(Fitted, halo)     ? "wgmma"
           : offset < offsetof(Fitted, follower) ? "halo"
           : offset < offsetof(Fitted, direct)   ? "follower"
                                                 : "direct";
}

// Scales one constant at a time for as long as that helps, by ever smaller factors.
Fitted fit(const std::vector<Network> &networks, const char *groups) {
    constexpr double LEAST_GAIN = 1e-4;
    Fitted best;
    double least = loss(networks, best);
    for (double factor : {1.2, 1.1, 1.1, 1.05, 1.05, 1.05, 1.02, 1.02, 1.02, 1.01})
        for (int i = 0; i < 2 * CONSTANTS; i++)
            for (Fitted tried = best; strstr(groups, group_of(i / 2));) {
                constant(tried, i / 2) *= i % 2 ? factor : 1 / factor;
                double now = loss(networks, tried);
                if (!(now < least - LEAST_GAIN * log(factor) * double(networks.size()))) break;
                least = now;
                best = tried;
            }
    return best;
}

bool rewrite(const char *path, Fitted fitted) {
    std::ostringstream old, text;
    old << std::ifstream(path).rdbuf();
    std::string rest = old.str();
    const std::regex definition(R"((double \w+ =\s+)[0-9.e+-]+)");
    int index = 0;
    text.precision(4);
    for (std::smatch found; index < CONSTANTS && std::regex_search(rest, found, definition);
         rest = found.suffix())
        text << found.prefix() << found[1] << constant(fitted, index++);
    return index == CONSTANTS && std::ofstream(path) << text.str() << rest << std::flush;
}

} // namespace

// NOLINTNEXTLINE(bugprone-exception-escape): a time that is no number may end it
int main(int count, char **words) {
    std::vector<Network> networks;
    for (int i = 3; i < count; i++) {
        std::ifstream file(words[i]);
        size_t before = networks.size();
        read_times(file, networks);
        if (networks.size() > before) continue;
        std::cerr << words[i] << " has no times\n";
        return 1;
    }
    if (networks.empty()) {
        std::cerr << "usage: fit-costs cuda/conv/fitted.cuh GROUPS TIMES...\n";
        return 2;
    }
    Fitted fitted = fit(networks, words[2]);
    printf("before   after   error\n");
    for (const Network &network : networks) {
        Outcome before = judge(network, Fitted()), after = judge(network, fitted);
        printf("%5.1f%%  %5.1f%%  %5.1f%%  %s\n", 100 * (before.chosen / before.best - 1),
               100 * (after.chosen / after.best - 1), 100 * sqrt(after.error / after.best),
               network.title.c_str());
    }
    if (rewrite(words[1], fitted)) return 0;
    std::cerr << "could not rewrite the constants in " << words[1] << "\n";
    return 1;
}
