// An audio worklet that hands the microphone's samples to the page, about ten times a second.

declare const sampleRate: number;
declare class AudioWorkletProcessor {
  readonly port: MessagePort;
}
declare function registerProcessor(name: string, processor: new () => AudioWorkletProcessor): void;

class Capture extends AudioWorkletProcessor {
  #samples: number[] = [];

  process(inputs: Float32Array[][]): boolean {
    this.#samples.push(...(inputs[0]?.[0] ?? []));
    if (this.#samples.length >= sampleRate / 10) {
      this.port.postMessage(Float32Array.from(this.#samples.splice(0)));
    }
    return true;
  }
}

registerProcessor("capture", Capture);
