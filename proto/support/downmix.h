#ifndef EARWITNESS_PROTO_SUPPORT_DOWNMIX_H_
#define EARWITNESS_PROTO_SUPPORT_DOWNMIX_H_

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <vector>

namespace earwitness {

// Mixes a stream's channels to one. That is their mean, except that a channel which would cancel
// the ones before it, as when a cable is wired backwards, is turned over first. It holds no audio
// back, so the result does not depend on how the stream is cut. Not thread-safe.
class Downmix {
 public:
  Downmix(int sample_rate_hz, int channels)
      : hum_rate_(kHumRadiansPerSecond / (kHumRadiansPerSecond + sample_rate_hz)),
        memory_rate_(1 / (kMemorySeconds * sample_rate_hz)),
        turn_rate_(2 / (kTurnSeconds * sample_rate_hz)),
        channels_(channels) {}

  // Takes one sample of each channel, and returns one in [-1, 1]. What is not finite is silence.
  float Mix(const float* frame) {
    if (channels_.size() == 1) return Bounded(*frame);
    float sum = 0;
    double earlier = 0;
    for (size_t i = 0; i < channels_.size(); ++i) {
      Channel& channel = channels_[i];
      const float sample = Bounded(frame[i]);
      channel.hum += hum_rate_ * (sample + kFloor - channel.hum);
      const double own = sample - channel.hum;
      channel.added += memory_rate_ * (Power(earlier + own) - channel.added);
      channel.taken += memory_rate_ * (Power(earlier - own) - channel.taken);
      if (channel.taken > kClearRatio * channel.added) channel.sign = -1;
      if (channel.added > kClearRatio * channel.taken) channel.sign = 1;
      channel.gain += std::clamp(channel.sign - channel.gain, -turn_rate_, turn_rate_);
      earlier += channel.sign * own;
      sum += static_cast<float>(channel.gain) * sample;
    }
    return sum / static_cast<float>(channels_.size());
  }

 private:
  // An offset or mains hum, below 100 Hz, says nothing of the speech's polarity.
  static constexpr double kHumRadiansPerSecond = 628;
  static constexpr double kMemorySeconds = 0.25;
  // A turn this slow makes no click.
  static constexpr double kTurnSeconds = 0.01;
  // Of power. Unrelated channels give 1, so they are left as they are.
  static constexpr double kClearRatio = 4;
  // Keeps the averages out of the slow, subnormal numbers in digital silence.
  static constexpr double kFloor = 1e-15;

  struct Channel {
    double hum = 0;
    // The recent power of the earlier channels with this one added, and with it taken away.
    double added = kFloor;
    double taken = kFloor;
    double sign = 1;
    double gain = 1;
  };

  static float Bounded(float sample) {
    return std::isfinite(sample) ? std::clamp(sample, -1.0F, 1.0F) : 0;
  }
  static double Power(double sample) { return sample * sample + kFloor; }

  double hum_rate_;
  double memory_rate_;
  double turn_rate_;
  std::vector<Channel> channels_;
};

}  // namespace earwitness

#endif  // EARWITNESS_PROTO_SUPPORT_DOWNMIX_H_
